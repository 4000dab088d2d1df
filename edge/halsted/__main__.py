import sys

from halsted.cli.main import main

sys.exit(main())
