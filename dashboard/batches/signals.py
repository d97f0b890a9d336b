from django.dispatch import Signal

# Sent with `project` and `batches`, in the transaction that deletes them or their texts. An app
# that keeps text from the same source deletes it too.
texts_removed = Signal()
