# The deb and the rpm. scripts/dist sets the variables.
name: saltlink
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
# A placeholder: the deb format demands a maintainer.
maintainer: saltlink <saltlink@example.com>
description: |
  See, diagnose and move the link between a Salt minion and its masters
  A terminal console and a set of commands that show which master a minion is
  on, name the faults of that link, and fail over and back without a restart.
  The service that records and guards the link is installed, and not enabled.

contents:
  - {src: "${FOLDER}/saltlink", dst: /usr/bin/saltlink, expand: true}
  - {src: bin/saltlink.1.gz, dst: /usr/share/man/man1/saltlink.1.gz}
  - {src: "${FOLDER}/completions/saltlink.bash", dst: /usr/share/bash-completion/completions/saltlink, expand: true}
  - {src: "${FOLDER}/completions/saltlink.zsh", dst: /usr/share/zsh/vendor-completions/_saltlink, expand: true, packager: deb}
  - {src: "${FOLDER}/completions/saltlink.zsh", dst: /usr/share/zsh/site-functions/_saltlink, expand: true, packager: rpm}
  - {src: "${FOLDER}/completions/saltlink.fish", dst: /usr/share/fish/vendor_completions.d/saltlink.fish, expand: true}
  - {src: "${FOLDER}/systemd/saltlink.service", dst: /usr/lib/systemd/system/saltlink.service, expand: true}

  - {dst: /usr/share/saltlink, type: dir}
  - {src: "${FOLDER}/completions/saltlink.ps1", dst: /usr/share/saltlink/saltlink.ps1, expand: true}
  - {src: "${FOLDER}/grafana", dst: /usr/share/saltlink/grafana, expand: true, type: tree}
  - {src: "${FOLDER}/prometheus", dst: /usr/share/saltlink/prometheus, expand: true, type: tree}
  - {src: "${FOLDER}/salt", dst: /usr/share/saltlink/salt, expand: true, type: tree}

  - {dst: /usr/share/doc/saltlink, type: dir}
  - {src: "${FOLDER}/README.md", dst: /usr/share/doc/saltlink/README.md, expand: true}
  - {src: "${FOLDER}/docs", dst: /usr/share/doc/saltlink/docs, expand: true, type: tree}
  - {src: "${FOLDER}/THIRD-PARTY-NOTICES", dst: /usr/share/doc/saltlink/THIRD-PARTY-NOTICES, expand: true}

scripts:
  postinstall: packaging/hooks/postinstall
  preremove: packaging/hooks/preremove
