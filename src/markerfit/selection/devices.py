"""Where the information criteria can run. Importing this is cheap, so commands can check before any work."""

from markerfit.errors import InputError, require_choice

DEVICES = ("cpu", "cuda")


def require_device(device: str) -> None:
    """Refuse a device that is unknown or not there."""
    require_choice("The device", device, DEVICES)
    if device == "cuda":
        raise InputError("No GPU is usable. Use the device 'cpu'.")
