"""The contract: marshmallow schemas for every body and for files given to commands."""
