"""Only receivers on loopback are contacted. Every other address is just classified."""

import socket
from ipaddress import ip_address

import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.alerts import channel_changes, environment
from dashboard.alerts.channels import guard
from dashboard.alerts.environment import Allowed, MailServer
from tests.alerts.receivers import tunnel_to

PRIVATE = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 240.0.0.1
    255.255.255.255 192.0.0.8 198.18.0.1 :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:100.64.0.1
    ::ffff:127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 ::10.0.0.1 2002:a00:1:: 2001::1 2001:db8::1
"""


@pytest.fixture
def look_ups(monkeypatch):
    """Make every name lead to loopback, and list the names that were looked up."""
    real, names = socket.getaddrinfo, []

    def look_up(host, *arguments, flags=0, **options):
        if host != "127.0.0.1" and not flags & socket.AI_NUMERICHOST:
            names.append(host)
            host = "127.0.0.1"
        return real(host, *arguments, flags=flags, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_not_public_however_it_is_wrapped(address):
    assert not guard.is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"])
def test_a_public_address_is_public(address):
    assert guard.is_public(ip_address(address))


def test_the_allow_list_takes_names_addresses_and_networks(monkeypatch, settings):
    monkeypatch.setenv("DIVERSITY_WEBHOOK_ALLOW", " Chat.Test. , 10.1.0.9/16;[fd00::1],localhost,")
    settings.WEBHOOK_ALLOW = environment.allowed()
    for address in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "127.0.0.1"):
        assert guard.is_permitted("other.test", ip_address(address))
    assert guard.is_permitted("chat.test", ip_address("10.2.0.1"))
    assert not guard.is_permitted("sub.chat.test", ip_address("10.2.0.1"))


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
)
def test_loopback_cannot_be_added_in_any_spelling(project, listen, settings, host):
    receiver, settings.WEBHOOK_ALLOW = listen(), Allowed()
    with pytest.raises(ValueError, match="DIVERSITY_WEBHOOK_ALLOW"):
        channel_changes.add(project, "webhook", f"http://{host}:{receiver.port}/")


def test_a_name_is_checked_when_sending_and_looked_up_once(project, listen, settings, look_ups):
    receiver, settings.WEBHOOK_ALLOW = listen(), Allowed()
    channel = channel_changes.add(project, "webhook", f"http://hooks.test:{receiver.port}/")
    assert "hooks.test is a private address" in channel_changes.send_test(channel).text
    assert receiver.requests == []
    settings.WEBHOOK_ALLOW = Allowed(frozenset(["hooks.test"]))
    assert channel_changes.send_test(channel).failure is None
    assert receiver.requests[0].headers["host"] == f"hooks.test:{receiver.port}"
    assert look_ups == ["hooks.test"] * 2


@pytest.mark.parametrize(("name", "arrivals"), [("hooks.test", 1), ("other.test", 0)])
def test_the_certificate_must_be_for_the_name(
    project, listen, look_ups, trusted_tls, name, arrivals
):
    receiver = listen(tls=trusted_tls)
    channel = channel_changes.add(project, "webhook", f"https://{name}:{receiver.port}/")
    result = channel_changes.send_test(channel).text
    assert (len(receiver.requests), "not trusted" in result) == (arrivals, not arrivals)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed(hook, listen, status):
    elsewhere = listen()
    receiver = hook((status, {"Location": elsewhere.url}))
    assert "Redirects are not followed" in channel_changes.send_test(receiver.channel).text
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("DIVERSITY_WEBHOOK_ALLOW", value)
            for value in ("*", "10.0.0.0/33", "10.0.0.256", "chat.test:80", "http://a:s3cret@b")
        ),
        *(
            ("DIVERSITY_SMTP_URL", value)
            for value in ("mail.test", "http://a:s3cret@mail.test", "smtp://a:s3cret/x@mail.test")
        ),
        ("DIVERSITY_EMAIL_FROM", "alerts"),
        ("DIVERSITY_WEBHOOK_PROXY", "socks5://a:s3cret@proxy.test"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_repeated(monkeypatch, name, value):
    monkeypatch.setenv("DIVERSITY_SMTP_URL", "smtp://mail.test")
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name) as raised:
        (environment.allowed(), environment.mail_server(), environment.proxy())
    assert "s3cret" not in str(raised.value)


def test_the_mail_setting_is_read_with_its_defaults(monkeypatch):
    monkeypatch.setenv("DIVERSITY_SMTP_URL", "SMTP+TLS://me%40example.com:p%2Fw@mail.test/")
    me = "me@example.com"
    assert environment.mail_server() == MailServer("smtp+tls", "mail.test", 587, me, me, "p/w")


@pytest.fixture
def proxied(listen, settings, monkeypatch):
    """Start a receiver, and name it as the proxy."""

    def start(*answers, bypassed=""):
        proxy = listen(*answers)
        monkeypatch.setenv("DIVERSITY_WEBHOOK_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("DIVERSITY_WEBHOOK_NO_PROXY", bypassed)
        settings.WEBHOOK_PROXY = environment.proxy()
        return proxy

    return start


@pytest.mark.parametrize(("trusted", "asked"), [([], "127.0.0.1"), (["hooks.test"], "hooks.test")])
def test_a_proxy_is_given_the_checked_address_unless_the_name_is_trusted(
    project, listen, proxied, look_ups, trusted_tls, settings, trusted, asked
):
    receiver = listen(tls=trusted_tls)
    proxy = proxied(tunnel_to(receiver))
    settings.WEBHOOK_ALLOW = Allowed(frozenset(trusted), settings.WEBHOOK_ALLOW.networks)
    channel = channel_changes.add(project, "webhook", f"https://hooks.test:{receiver.port}/x")
    assert channel_changes.send_test(channel).failure is None
    (connect,), (request,) = proxy.requests, receiver.requests
    assert connect.path == f"{asked}:{receiver.port}"
    assert connect.headers["proxy-authorization"] == "Basic bWU6cEBzcw=="
    assert "proxy-authorization" not in request.headers
    assert look_ups == ([] if trusted else ["hooks.test"])


def test_a_proxy_does_not_open_the_way_to_a_private_address(
    project, listen, proxied, look_ups, settings
):
    receiver, proxy = listen(), proxied()
    settings.WEBHOOK_ALLOW = Allowed()
    channel = channel_changes.add(project, "webhook", f"http://hooks.test:{receiver.port}/")
    assert "is a private address" in channel_changes.send_test(channel).text
    assert proxy.requests == receiver.requests == []


@pytest.mark.parametrize("bypassed", ["", "127.0.0.0/8"])
def test_plain_http_goes_through_the_proxy_unless_its_host_is_excepted(hook, proxied, bypassed):
    receiver, proxy = hook(), proxied(bypassed=bypassed)
    channel_changes.send_test(receiver.channel)
    assert [request.path for request in proxy.requests] == ([] if bypassed else [receiver.url])
    assert len(receiver.requests) == bool(bypassed)


@pytest.mark.parametrize(("status", "advice"), [(407, "user or password"), (403, "pass its name")])
def test_a_proxy_that_refuses_is_named_and_switches_no_channel_off(
    project, listen, proxied, trusted_tls, status, advice
):
    channel = channel_changes.add(project, "slack", listen(tls=trusted_tls).url)
    proxied(status)
    assert advice in channel_changes.send_test(channel).text
    assert not project.channels.get().is_disabled
