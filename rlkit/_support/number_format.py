"""Numbers as the course prints them."""


def with_minus(text: str) -> str:
    """The text with a proper minus sign for each hyphen."""
    return text.replace("-", "−")


def brief(value: float) -> str:
    """A number to three digits, or to a whole number from 100 up.

    >>> brief(-7.934), brief(1234.5)
    ('−7.93', '1,234')
    """
    # Adding 0.0 turns −0.0 into 0.0.
    return with_minus(f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}")
