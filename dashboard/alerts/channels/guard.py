"""Keeps channels away from private addresses, so that a project's owner cannot probe a network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

from dashboard.alerts.channels.base import Refused

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Ranges that `is_global` lets through on some versions of Python.
_NOT_PUBLIC = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23")]


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not is_special


def is_permitted(host: str, address: Address) -> bool:
    allowed = settings.WEBHOOK_ALLOW
    if is_public(address) or host.removesuffix(".") in allowed.hosts:
        return True
    return any(form in net for form in (address, _unwrapped(address)) for net in allowed.networks)


def permitted_addresses(host: str, *, look_up: bool = True) -> list[str]:
    """Return the host's addresses that may be reached. Connect to these, never to the name."""
    flags = 0 if look_up else socket.AI_NUMERICHOST
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    addresses = dict.fromkeys(str(entry[4][0]) for entry in found)
    if permitted := [text for text in addresses if is_permitted(host, ip_address(text))]:
        return permitted
    raise Refused(
        f"{host} is a private address. List it in the server's DIVERSITY_WEBHOOK_ALLOW to reach it."
    )


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 address stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
