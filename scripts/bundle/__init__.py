"""Makes a wheel that was built from conda-forge self-contained. `./run wheel` calls it."""
