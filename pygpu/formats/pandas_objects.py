"""Recognise pandas objects among a caller's arguments, without importing pandas."""


def is_pandas(given: object) -> bool:
    """Tell whether this is a Series or a DataFrame, whose rows have labels that need not follow their order."""
    return hasattr(given, "iloc") and hasattr(given, "index")
