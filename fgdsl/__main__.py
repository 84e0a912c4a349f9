import sys

from fgdsl.cli.main import command

sys.exit(command())
