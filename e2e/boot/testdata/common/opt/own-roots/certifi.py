"""Gives requests roots of its own, as pip's certifi does. Debian's reads the system's."""


def where():
    return "/opt/own-roots/roots.pem"
