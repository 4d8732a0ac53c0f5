"""Runs a program in a network namespace that has only loopback."""

import sys

_BRING_UP = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""
# The words to put in front of a command, whose program is given by its path.
LOOPBACK_ONLY = ["unshare", "-Urn", sys.executable, "-ISc", _BRING_UP]
