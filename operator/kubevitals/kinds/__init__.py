"""A typed record for each kind, with only the fields that checks read.

Records mirror the API's own shape and are decoded straight from its JSON, so a field that is not declared is never
built. Leave out what changes without meaning anything (heartbeats, probe times): an update that leaves a record equal
costs nothing more than its decoding.
"""
