"""The embedded model: CTranslate2, run on weights that are downloaded and converted once.

CTranslate2 is the engine because it installs from wheels, needs no torch and opens no port.
"""
