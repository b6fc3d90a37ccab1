"""Services behind nginx."""

import socket
import subprocess

from harness.sandbox import children_of, wait_until

WORKERS = 2
NGINX = """
daemon off; pid {folder}/nginx.pid; error_log stderr; user root;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen unix:{folder}/front; location / {{ {location} }} }}
}}
"""
# Workers are soon replaced, and a new one has yet to touch the pages of what is cached.
FPM = """
[global]
error_log = {folder}/fpm.log
[www]
listen = {folder}/back
pm = static
pm.max_children = {workers}
pm.max_requests = 10
"""


def start_nginx(sandbox, folder, location):
    """It listens at folder/front."""
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, location=location))
    sandbox.start("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf",
                  stderr=subprocess.DEVNULL)


class Site:
    """PHP under php-fpm, with its opcache."""

    def __init__(self, sandbox, folder, root, *settings):
        self.folder = folder
        (folder / "fpm.conf").write_text(FPM.format(folder=folder, workers=WORKERS))
        start_nginx(sandbox, folder, f"root {root}; include /etc/nginx/fastcgi.conf; "
                                     f"fastcgi_pass unix:{folder}/back;")
        self.fpm = sandbox.start("/usr/sbin/php-fpm8.2", "--nodaemonize", "--allow-to-run-as-root",
                                 "--fpm-config", folder / "fpm.conf",
                                 "-dopcache.file_update_protection=0",
                                 *(f"-d{setting}" for setting in settings))
        wait_until(lambda: (folder / "front").exists()
                   and len(children_of(self.fpm.pid)) == WORKERS, "the site")

    def get(self, path):
        with socket.socket(socket.AF_UNIX) as client:
            wait_until(lambda: not client.connect_ex(str(self.folder / "front")), "nginx")
            client.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
            return client.makefile("rb").read().decode()
