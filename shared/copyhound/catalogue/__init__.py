"""References, their rights and their pictures, over any store."""

from copyhound.catalogue.catalogue import Catalogue
from copyhound.catalogue.follower import IndexFollower
from copyhound.catalogue.references import Answer, Reference, Request
from copyhound.catalogue.rights import Licence, Rights

__all__ = ["Answer", "Catalogue", "IndexFollower", "Licence", "Reference", "Request", "Rights"]
