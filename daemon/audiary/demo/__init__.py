"""`audiary demo`: a synthesised household, heard by a real daemon."""
