def demo(*, fast: bool = False) -> None:
    """Feed an hour of a synthesised household through a real daemon. It needs no microphone, and keeps nothing.

    Parameters
    ----------
    fast
        Do not slow it down for watching. It is never slowed without a terminal.
    """
    from audiary.demo.show import show

    show(fast=fast)
