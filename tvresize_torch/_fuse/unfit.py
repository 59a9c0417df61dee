"""The signal with which a translation gives up."""


class Unfit(Exception):
    """One pass cannot give exactly what the library would. The message is for `repr`.

    It never reaches a caller: the library's own code runs instead.
    """
