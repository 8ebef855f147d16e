"""The outbox of session events, and deliveries to other systems."""
