"""The install that docs/deployment.md describes, made from that page's own text."""

import re
import shlex
import subprocess
from contextlib import ExitStack

import urllib3

from tests.support.server import ROOT, Server, eventually, free_port

PASSWORD = "model-written passphrase"
NGINX_FRAME = """
daemon off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {folders}
    {site}
}}
"""


def block_after(page, words):
    """Return the first code block that follows some words in a page of the docs."""
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"{re.escape(words)}.*?```\w+\n(.*?)```", text, re.DOTALL)[1]


def replaced(text, replacements):
    for old, new in replacements.items():
        assert old in text, f"the docs no longer say {old}"
        text = text.replace(old, str(new))
    return text


def unit(name):
    return block_after("deployment.md", f"/diversity-{name}@.service`:")


def arguments_of(name, instance):
    line = re.search(r"^ExecStart=(.*)", unit(name), re.MULTILINE)[1]
    return shlex.split(line.replace("%i", str(instance)))[1:]


def stop(process):
    process.terminate()
    process.wait(60)


class Team(Server):
    """Its `url` and requests go through nginx."""

    def __init__(self, folder, nginx, database_url, strips_prefix=False):
        super().__init__(folder, DATABASE_URL=database_url, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1")
        self.nginx, self.strips_prefix = nginx, strips_prefix
        self.url = f"https://127.0.0.1:{self.port}/diversity"
        self.tls = {"ca_certs": str(self.folder / "cert.pem")}
        self.http = urllib3.PoolManager(retries=False, timeout=60, **self.tls)
        self.webs = {free_port(): None, free_port(): None}
        self.workers = {1: None, 2: None}
        self.running = ExitStack()
        places = {
            "postgres:///diversity": database_url,
            "example.com": f"127.0.0.1:{self.port}",
            "/var/lib/diversity": self.folder / "data",
        }
        settings = replaced(block_after("deployment.md", "`/etc/diversity.env`:"), places)
        self.environment |= dict(line.split("=", 1) for line in settings.splitlines())
        self.environment["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD

    def start(self):
        self.manage("migrate")
        self.manage("createsuperuser", "--no-input", "--username=admin", "--email=a@example.com")
        self.token = self.manage("create_token")
        try:
            for number in self.workers:
                self.start_worker(number)
            for port in self.webs:
                self.start_web(port)
            self._start_nginx()
            eventually(lambda: self.log.count("The worker is running") == 2, 90)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.http.clear()
        self.running.close()

    def start_worker(self, number):
        self.workers[number] = self.spawn(*arguments_of("worker", number))
        self.running.callback(stop, self.workers[number])

    def start_web(self, port):
        self.webs[port] = self.spawn(*arguments_of("web", port))
        self.running.callback(stop, self.webs[port])
        eventually(lambda: self._is_up(f"http://127.0.0.1:{port}"), 90, "a web process")

    def _start_nginx(self):
        certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
        )
        subprocess.run(certificate.split(), cwd=self.folder, check=True, capture_output=True)
        first, second = self.webs
        places = {
            ":8001 ": f":{first} ",
            ":8002 ": f":{second} ",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/diversity": self.folder,
            "http://diversity;": f"http://diversity{'/' * self.strips_prefix};",
        }
        site = replaced(block_after("deployment.md", "/diversity.conf`"), places)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(NGINX_FRAME.format(folders=folders, site=site))
        command = [self.nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "nginx.log"]
        self.running.callback(stop, subprocess.Popen(command))
        eventually(lambda: self._is_up(self.url), 30, "nginx")

    def _is_up(self, url):
        try:
            return self.http.request("GET", f"{url}/healthz").status == 200
        except urllib3.exceptions.HTTPError:
            return False
