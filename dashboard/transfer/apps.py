from django.apps import AppConfig

from dashboard.batches.signals import texts_removed


class TransferConfig(AppConfig):
    name = "dashboard.transfer"

    def ready(self) -> None:
        from dashboard.transfer import quotes

        texts_removed.connect(quotes.forget_with_batches)
