from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.api.urls")),
    path("", include("dashboard.pages.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "dashboard.runtime.errors.bad_request"
handler403 = "dashboard.runtime.errors.forbidden"
handler404 = "dashboard.runtime.errors.not_found"
handler500 = "dashboard.runtime.errors.server_error"
