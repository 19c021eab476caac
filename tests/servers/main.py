"""Runs this folder's tests in a network of their own. `./dev cluster` installs their servers."""

import sys
import unittest
from pathlib import Path

from checks.cluster.servers import enter_private_network

if __name__ == "__main__":
    enter_private_network()
    unittest.main(None, argv=["", "discover", "-v", str(Path(__file__).parent), *sys.argv[1:]])
