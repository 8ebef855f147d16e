"""Question files: Moodle XML, GIFT, Aiken, QTI 2 and 3, and Canvas QTI 1.2."""
