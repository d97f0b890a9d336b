"""The only settings file. docs/running.md lists the variables that it reads."""

from pathlib import Path
from urllib.parse import urlsplit

from dashboard.alerts.environment import allowed, mail_server, proxy
from dashboard.common import environment
from dashboard.judge import source as judge_source
from dashboard.meaning import source
from dashboard.projects.environment import password_sign_in, provider

_package = Path(__file__).resolve().parent
# A wheel holds templates/, static/ and the manual in the package; a checkout has them beside it.
_assets = _package if (_package / "templates").is_dir() else _package.parent

DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
DATABASES = {"default": environment.database(DATA_DIR)}
DEBUG = False

SEMANTIC = environment.choice("DIVERSITY_SEMANTIC", ["auto", "off"])
MEANING_SOURCE = source.from_environment() if SEMANTIC == "auto" else None
MEANING_ENABLED = MEANING_SOURCE is not None
JUDGE_SOURCE = judge_source.from_environment()

TRUSTED_PROXY = environment.trusted_proxy()
# Exporters send every five seconds by default, so a shorter wait would close batches early.
SPAN_QUIET_SECONDS = environment.seconds("DIVERSITY_SPAN_QUIET_SECONDS", 6)
SPAN_KEEP_SECONDS = environment.seconds("DIVERSITY_SPAN_KEEP_SECONDS", 3_600)

WEBHOOK_ALLOW = allowed()
WEBHOOK_PROXY = proxy()
MAIL_SERVER = mail_server()
EMAIL_BACKEND = "dashboard.alerts.channels.smtp.MailBackend"
DEFAULT_FROM_EMAIL = MAIL_SERVER.sender if MAIL_SERVER else ""

BASE_URL = environment.base_url()
_base = urlsplit(BASE_URL)
_https = _base.scheme == "https"
FORCE_SCRIPT_NAME = _base.path or None
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _base.hostname:
    ALLOWED_HOSTS.append(f"[{_base.hostname}]" if ":" in _base.hostname else _base.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_base.scheme}://{_base.netloc}"]

# Cookies ignore ports, so ours are named apart from those of other Django sites on the host.
SESSION_COOKIE_NAME = "diversity_session"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_base.path}/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_REDIRECT_EXEMPT = ["^healthz"]
SECURE_HSTS_SECONDS = 365 * 86_400 if _https else 0
# Whether HSTS covers sibling hosts, or is preloaded, is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "dashboard.runtime",
    "dashboard.pages",
    "dashboard.transfer",
    "dashboard.traces",
    "dashboard.alerts",
    "dashboard.meaning",
    "dashboard.judge",
    "dashboard.repeats",
    "dashboard.batches",
    "dashboard.work",
    "dashboard.projects",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "dashboard.runtime.errors.OutageMiddleware",
    "dashboard.runtime.middleware.ContentPolicy",
    "dashboard.runtime.middleware.Sessions",
    "django.middleware.csrf.CsrfViewMiddleware",
    "dashboard.runtime.middleware.Authentication",
    "dashboard.runtime.middleware.Messages",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dashboard.runtime.middleware.ViewerZone",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "dashboard.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.pages.accounts.sign_in.template_context",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "dashboard.pages.templatetags.dashboard",
            ],
        },
    }
]

STATIC_URL = f"{_base.path}/static/"
STATICFILES_DIRS = [_assets / "static"]
# Serving from the packages themselves spares every install a collectstatic step.
WHITENOISE_USE_FINDERS = True
MANUAL_ROOT = _assets

OIDC_PROVIDER = provider()
PASSWORD_SIGN_IN = password_sign_in(OIDC_PROVIDER)
# Leaving a backend out also ends the sessions that it began.
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend"]
if PASSWORD_SIGN_IN:
    AUTHENTICATION_BACKENDS.append("django.contrib.auth.backends.ModelBackend")
if OIDC_PROVIDER:
    AUTHENTICATION_BACKENDS.append("dashboard.projects.identities.SignOnBackend")
PASSWORD_RESET_TIMEOUT = 3_600
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "dashboard.projects.passwords.NotPrintedValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "dashboard.runtime.errors.csrf_failure"

# Locking the pair means that a stranger cannot lock a user out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "errors/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # Plotly styles its charts inline, and draws heatmaps as data: images.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "dashboard.common.logs.OneLineFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "dashboard": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        # It warns whenever a request waits for a thread, which is ordinary under load.
        "waitress.queue": {"level": "ERROR"},
        # It logs each retry of a download, whose failure the scorer reports once.
        "huggingface_hub.utils._http": {"level": "ERROR"},
    },
}
