import sys

from fgdsl.cli.main import main

sys.exit(main())
