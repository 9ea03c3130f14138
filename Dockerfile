ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# Any of gcp, azure, kubernetes and provider, separated by commas, or all. Empty leaves AWS and Vault.
ARG EXTRAS=all
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY outpub outpub
RUN python -m venv /opt/outpub \
    && /opt/outpub/bin/pip install --no-cache-dir --disable-pip-version-check ".${EXTRAS:+[$EXTRAS]}"

FROM ${BASE}
# Kustomize fetches remote bases with git.
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends git && rm -rf /var/lib/apt/lists
COPY --from=build /opt/outpub /opt/outpub
RUN ln -s /opt/outpub/bin/outpub /opt/outpub/bin/outpub-provider /usr/local/bin/
# Any user id works, with or without an account: Argo CD's plugin sidecar and OpenShift choose their own.
ENV HOME=/tmp
# A number, so that Kubernetes can check runAsNonRoot. It is Argo CD's, whose socket a sidecar shares.
USER 999:999
WORKDIR /tmp
ENTRYPOINT ["outpub"]
CMD ["--help"]
