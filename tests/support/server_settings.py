"""The product's settings, but for the hash of passwords, which is slow on purpose."""

from dashboard.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
