# Installs saltlink's package and runs `saltlink serve` under systemd. Pillar:
#
#   saltlink:
#     source: salt://saltlink/saltlink.deb   # a deb or an rpm; default: the package from the host's repositories
#     flags: [--guard, --listen, 9845]       # a list or one string; default: none, so that it only records
#     fleet_size: 5000                       # the minions that share this one's masters; becomes --fleet-size

{% set source = salt["pillar.get"]("saltlink:source") %}
{% set given = salt["pillar.get"]("saltlink:flags") or [] %}
{% set size = salt["pillar.get"]("saltlink:fleet_size") %}
{% set paced = ["--fleet-size", size] if size else [] %}
{% set flags = (paced + (given if given is string else given | join(" ")).split()) | join(" ") %}

saltlink-package:
  pkg.installed:
{%- if source %}
    - sources:
      - saltlink: {{ source | yaml_encode }}
{%- else %}
    - name: saltlink
{%- endif %}

saltlink-flags:
  file.managed:
    - name: /etc/default/saltlink
    - contents:
      - "# Managed by Salt."
      - {{ ('SALTLINK_FLAGS="' ~ flags | replace('\\', '\\\\') | replace('"', '\\"') ~ '"') | yaml_encode }}
    - mode: "0644"
    - makedirs: true
    - require:
      - pkg: saltlink-package

saltlink-service:
  service.running:
    - name: saltlink
    - enable: true
    # Flags that saltlink refuses end it at once, and must fail the state.
    - init_delay: 2
    - watch:
      - pkg: saltlink-package
      - file: saltlink-flags
