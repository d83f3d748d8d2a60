"""The judge of the attacks that choose the victim's points. It builds their devices, and alone has the key."""
