"""The optional tagger: YAMNet's words for sounds and alerts. Importing this loads no model."""
