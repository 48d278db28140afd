"""Times every feature beside its fastest peer. The rows are in ../features/."""

from survey.row import Job, Outcome, Topic, prepared

__all__ = ["Job", "Outcome", "Topic", "prepared"]
