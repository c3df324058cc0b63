"""A pullback's motion and its limits. Positions are in metres, and grow as the catheter is pulled."""
