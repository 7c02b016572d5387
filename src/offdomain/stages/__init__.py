"""The stages of a study: each joins the layers below it."""
