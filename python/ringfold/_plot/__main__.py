import sys

from ringfold._plot.command import main

sys.exit(main())
