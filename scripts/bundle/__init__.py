"""Makes a wheel self-contained, on Debian or Ubuntu. `./run wheel` calls it."""
