"""The address of every page."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from dashboard.pages import live
from dashboard.pages.accounts import address, invitation, passwords, sign_in
from dashboard.pages.charts.plotly_js import plotly_js
from dashboard.pages.manual import views as manual
from dashboard.pages.screens import (
    activity,
    alerts,
    batch,
    compare,
    home,
    overview,
    repeats,
    runs,
    students,
    tasks,
    transfer,
)
from dashboard.pages.settings import (
    channels,
    comparing,
    connect,
    data,
    log,
    meaning,
    members,
    project,
    rules,
    status,
)

_settings = [
    path("", project.settings_page, name="settings"),
    path("name/", project.rename, name="project-rename"),
    path("tokens/", project.create_token, name="token-create"),
    path("tokens/<int:pk>/revoke/", project.revoke_token, name="token-revoke"),
    path("members/", members.members_page, name="members"),
    path("members/<int:pk>/role/", members.change_role, name="member-role"),
    path("members/<int:pk>/remove/", members.remove, name="member-remove"),
    path("members/invitations/", members.invite, name="invite"),
    path("members/invitations/<int:pk>/withdraw/", members.withdraw, name="invitation-withdraw"),
    path("connect/", connect.connect, name="connect"),
    path("connect/token/", connect.fill_in_token, name="connect-token"),
    path("rules/", rules.rules_page, name="alert-rules"),
    path("rules/new/<slug:kind>/", rules.new_rule, name="rule-new"),
    path("rules/preview/<slug:kind>/", rules.preview_rule, name="rule-preview"),
    path("rules/<int:pk>/", rules.edit_rule, name="rule-edit"),
    path("rules/<int:pk>/delete/", rules.delete_rule, name="rule-delete"),
    path("channels/", channels.channels_page, name="channels"),
    path("channels/add/", channels.add, name="channel-add"),
    path("channels/<int:pk>/test/", channels.send_test, name="channel-test"),
    path("channels/<int:pk>/", channels.edit, name="channel-edit"),
    path("channels/<int:pk>/pause/", channels.pause, name="channel-pause"),
    path("channels/<int:pk>/resume/", channels.resume, name="channel-resume"),
    path("channels/<int:pk>/remove/", channels.remove, name="channel-remove"),
    path("comparing/", comparing.comparing_page, name="comparing"),
    path("comparing/preview/", comparing.preview, name="comparing-preview"),
    path("comparing/overrule/", comparing.overrule, name="comparing-overrule"),
    path("comparing/again/", comparing.compare_again, name="comparing-again"),
    path("meaning/", meaning.meaning_page, name="meaning"),
    path("meaning/threshold/", meaning.set_threshold, name="meaning-threshold"),
    path("data/", data.data_page, name="data"),
    path("data/retention/", data.set_retention, name="retention"),
    path("data/delete/", data.delete_project, name="project-delete"),
    path("log/", log.log_page, name="log"),
    path("status/", status.status_page, name="work-status"),
]

_project: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="overview"),
    path("status/", live.status, name="status"),
    path("batches/", activity.activity, name="activity"),
    path("batches/<slug:uid>/", batch.batch_page, name="batch"),
    path("batches/<slug:uid>/record.json", batch.full_record, name="batch-record"),
    path("batches/<slug:uid>/answers/", batch.more_answers, name="batch-answers"),
    path("batches/<slug:uid>/answers/<int:position>/", batch.one_answer, name="batch-answer"),
    path("batches/<slug:uid>/answers/<int:position>/grade/", batch.grade, name="batch-grade"),
    path("batches/<slug:uid>/text/", batch.whole_text, name="batch-text"),
    path("batches/<slug:uid>/mark/", batch.mark, name="batch-mark"),
    path("tasks/", tasks.tasks_page, name="tasks"),
    path("alerts/", alerts.alert_list, name="alerts"),
    path("alerts/<int:pk>/", alerts.alert_page, name="alert"),
    path("alerts/<int:pk>/act/", alerts.act, name="alert-act"),
    path("alerts/<int:pk>/export/", alerts.export, name="alert-export"),
    path("alerts/<int:pk>/tasks/", alerts.tasks, name="alert-tasks"),
    path("alerts/<int:pk>/evidence/", alerts.evidence, name="alert-evidence"),
    path("runs/", runs.runs_page, name="runs"),
    path("repeats/", repeats.repeats_page, name="repeats"),
    path("students/", students.students_page, name="students"),
    path("students/batches/", students.student_batches, name="student-batches"),
    path("compare/", compare.compare_page, name="compare"),
    path("compare/batches/", compare.group_batches, name="group-batches"),
    path("compare/reruns/", compare.reruns, name="reruns"),
    path("batches/<slug:uid>/delete/", data.delete_batch, name="batch-delete"),
    path("", include(transfer.ROUTES)),
    path("settings/", include(_settings)),
]

_accounts = [
    path("login/", sign_in.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("sso/", sign_in.begin_sign_on, name="sign-on"),
    path("sso/callback/", sign_in.finish_sign_on, name="sign-on-callback"),
    path("password/", passwords.change, name="password"),
    path("password/done/", passwords.changed, name="password_change_done"),
    path("reset/", passwords.reset, name="password_reset"),
    path("reset/sent/", passwords.reset_sent, name="password_reset_done"),
    path("reset/<uidb64>/<token>/", passwords.reset_confirm, name="password_reset_confirm"),
    path("address/", address.address_page, name="address"),
    path("address/confirm/", address.confirm, name="address-confirm"),
    path("invitation/", invitation.invitation_page, name="invitation"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("projects/new/", home.new_project, name="project-new"),
    path("p/<slug:slug>/", include(_project)),
    path("accounts/", include(_accounts)),
    path("manual/", include(manual.ROUTES)),
    path("admin/login/", sign_in.admin_sign_in),
    path("plotly/<version>.min.js", plotly_js, name="plotly"),
]
