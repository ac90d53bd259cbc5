"""Simulated stands whose answer is known. They support no claim about accuracy."""
