# appkiln on one machine, on SQLite, behind Caddy. See docs/containers.md.
#
#   cp example.env .env    # and fill it in
#   docker compose up --detach
name: appkiln

services:
  appkiln:
    image: ${IMAGE:-appkiln}
    restart: unless-stopped
    # The server hands its runs back and ends its sandboxes within 15 seconds.
    stop_grace_period: 20s
    environment:
      APPKILN_PUBLIC_URL: https://${DOMAIN:?set it in .env}
      APPKILN_PREVIEW__DOMAIN: ${APPS_DOMAIN:?set it in .env}
      APPKILN_PREVIEW__ORIGIN: ${PATH_MODE:+https://${APPS_DOMAIN}}
      # Caddy alone, and not the network's gateway, through which the host connects.
      APPKILN_TRUSTED_PROXIES: '["${NETWORK_PREFIX:-172.29.77}.2"]'
    # Further settings, and the keys that settings refer to.
    env_file:
      - path: appkiln.env
        required: false
    volumes:
      - data:/var/lib/appkiln
    networks: [proxy]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges
      - seccomp=./seccomp.json
      - apparmor=${APPARMOR_PROFILE:-appkiln-container}
      - systempaths=unconfined

  caddy:
    image: docker.io/library/caddy:2
    restart: unless-stopped
    depends_on: [appkiln]
    environment:
      DOMAIN: ${DOMAIN}
      APPS_DOMAIN: ${APPS_DOMAIN}
      APPS_SNIPPET: apps${PATH_MODE:+-in-path-mode}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - ./certificates:/certificates:ro
      - caddy-data:/data
      - caddy-config:/config
    networks:
      proxy:
        ipv4_address: ${NETWORK_PREFIX:-172.29.77}.2
    read_only: true
    cap_drop: [ALL]
    # The second lets Caddy read a private key that belongs to another user of the host.
    cap_add: [NET_BIND_SERVICE, DAC_OVERRIDE]
    security_opt: [no-new-privileges]

networks:
  proxy:
    ipam:
      config:
        - subnet: ${NETWORK_PREFIX:-172.29.77}.0/24
          gateway: ${NETWORK_PREFIX:-172.29.77}.1
          # Other containers get addresses from this half, so none can take Caddy's.
          ip_range: ${NETWORK_PREFIX:-172.29.77}.128/25

volumes:
  data:
  caddy-data:
  caddy-config:
