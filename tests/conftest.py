import signal


def pytest_configure():
    """Gives the tests' processes the signals that they have on a terminal.

    Under nohup or in a script's background these are ignored, and children inherit that.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
