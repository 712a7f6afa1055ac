"""`villi open`: clicks in, pixels out."""
