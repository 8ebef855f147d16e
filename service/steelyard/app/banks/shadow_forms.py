"""Stores the reference forms of a shadow test, so that only one process has to assemble them."""

from contextlib import suppress

import numpy as np

from steelyard.adaptive import Engine
from steelyard.adaptive.selection.reference_forms import ReferenceForms
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.store.banks import reference_forms as store
from steelyard.store.keys import BankKeys


def load_reference_forms(service: Service, keys: BankKeys, engine: Engine) -> None:
    """Give `engine` its reference forms, from Redis or else by assembling and storing them."""
    if (shadow := engine.shadow) is None:
        return
    digest = shadow.compute_reference_digest()
    if record := store.read_forms(service.database, keys, digest):
        forms = [np.array(form, int) for form in record["forms"]]
        shadow.reference = ReferenceForms(record["length"], record["is_tight"], forms)
    elif (reference := shadow.reference).forms:
        record = reference._asdict() | {"forms": [form.tolist() for form in reference.forms]}
        # They can be assembled again, so a full store need not stop a running session.
        with suppress(Unavailable):
            store.save_forms(service.database, keys, digest, record)
