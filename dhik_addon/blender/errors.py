"""The error that the add-on reports to its user."""


class ChainError(Exception):
    """An invalid set-up or request. The message names the cause and says what to change."""
