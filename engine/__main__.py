"""`python -m silvakey.engine` is the `silvakey` command."""

import sys

from .cli import main

sys.exit(main())
