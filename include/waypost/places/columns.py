"""`places.current` has the same columns and indexes whichever release came first."""

from dataclasses import replace

from waypost.overture.plan import Form
from waypost.overture.tables import TABLE

_KINDS = {
    "name": "text",
    "names": "json",
    "basic_category": "text",
    "taxonomy": "json",
    "categories": "json",
    "operating_status": "text",
    "confidence": "double precision",
    **dict.fromkeys(("websites", "emails", "socials", "phones", "brand", "addresses"), "json"),
    "sources": "sources",
    "version": "integer",
    "bbox": "box",
}
FORM = Form(theme="places", type="place", declared=list(_KINDS.items()))
FEATURES_TABLE = replace(TABLE, indexed=("id", "basic_category"), full_text=("name",))
