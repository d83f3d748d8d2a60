"""The judge of the fault attacks. It builds their devices, and alone knows what each skip hit."""
