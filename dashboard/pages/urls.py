"""Gathers each screen's `ROUTES` under /p/PROJECT/."""

from importlib import import_module

from django.urls import include, path

from dashboard.pages.accounts import address, invitation, passwords, sign_in, sign_on
from dashboard.pages.charts.plotly_js import plotly_js
from dashboard.pages.manual import views as manual
from dashboard.pages.screens import home

SCREENS = [
    "screens.overview",
    "screens.activity",
    "screens.batch",
    "screens.batch_actions",
    "screens.tasks",
    "screens.alerts",
    "screens.runs",
    "screens.repeats",
    "screens.students",
    "screens.compare",
    "screens.transfer",
    "settings.project",
    "settings.members",
    "settings.connect",
    "settings.rules",
    "settings.channels",
    "settings.comparing",
    "settings.meaning",
    "settings.data",
    "settings.log",
    "settings.status",
]
_routes = [route for name in SCREENS for route in import_module(f"dashboard.pages.{name}").ROUTES]
_accounts = [sign_in, sign_on, passwords, address, invitation]

urlpatterns = [
    path("", home.home, name="home"),
    path("projects/new/", home.new_project, name="project-new"),
    path("p/<slug:slug>/", include(_routes)),
    path("accounts/", include([route for module in _accounts for route in module.ROUTES])),
    path("manual/", include(manual.ROUTES)),
    path("admin/login/", sign_in.admin_sign_in),
    path("plotly/<version>.min.js", plotly_js, name="plotly"),
]
