"""The judge of the fault attacks. It builds their victim and their clone, and alone knows what each skip hit."""
