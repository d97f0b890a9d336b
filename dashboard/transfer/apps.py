from django.apps import AppConfig

from dashboard.batches.signals import texts_removed


class TransferConfig(AppConfig):
    name = "dashboard.transfer"

    def ready(self) -> None:
        from dashboard.transfer import retention

        texts_removed.connect(retention.forget_with_batches)
