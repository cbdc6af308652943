//! TLS sessions whose certificate may carry any of several names.
//!
//! A cluster, a Sentinel or a primary often announces a node by IP address while the certificate
//! has only host names. Such a node is accepted under its announced host name or the URL's.

use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    StreamOwned,
};

use super::ConnectionOptions;
use super::connection::{Stream, is_timeout};

pub struct TlsSettings {
    /// `None` if the URL ends in `#insecure`.
    verifier: Option<Arc<WebPkiServerVerifier>>,
    client_identity: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
}

impl TlsSettings {
    pub fn without_verification(options: &ConnectionOptions) -> Result<Self> {
        let mut client_identity = None;
        if let Some((certificate_path, key_path)) = &options.client_certificate_and_key {
            let key = PrivateKeyDer::from_pem_file(key_path).with_context(|| {
                format!("cannot read a private key from `{}`", key_path.display())
            })?;
            client_identity = Some((read_certificates(certificate_path)?, key));
        }
        Ok(Self { verifier: None, client_identity })
    }

    pub fn with_verification(options: &ConnectionOptions) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &options.ca_certificate {
            Some(path) => read_certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), create_provider())
            .build()
            .context("there is no trusted certificate authority; name one with --cacert")?;
        Ok(Self { verifier: Some(verifier), ..Self::without_verification(options)? })
    }

    /// Completes the handshake. The first of `host_names` is sent as the server name.
    pub fn start_session(
        &self,
        mut socket: TcpStream,
        host_names: &[&str],
    ) -> Result<impl Stream + use<>> {
        let names = host_names.iter().map(|&name| ServerName::try_from(name.to_owned()));
        let names: Vec<_> = names.flatten().collect();
        let server_name = names.first().context("the host name is not valid for TLS")?.clone();
        let algorithms = create_provider().signature_verification_algorithms;
        let verifier = NameListVerifier { inner: self.verifier.clone(), names, algorithms };
        let builder = ClientConfig::builder_with_provider(create_provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match &self.client_identity {
            Some((chain, key)) => builder.with_client_auth_cert(chain.clone(), key.clone_key())?,
            None => builder.with_no_client_auth(),
        };
        let mut session = ClientConnection::new(config.into(), server_name)?;
        while session.is_handshaking() {
            match session.complete_io(&mut socket) {
                Err(error) if is_timeout(&error) => bail!("the TLS handshake exceeded --timeout"),
                result => _ = result?,
            }
        }
        Ok(StreamOwned::new(session, socket))
    }
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is much smaller to build"
)]
fn create_provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read certificates from `{}`", path.display()))?;
    ensure!(!certificates.is_empty(), "`{}` contains no PEM certificate", path.display());
    Ok(certificates)
}

#[derive(Debug)]
struct NameListVerifier {
    inner: Option<Arc<WebPkiServerVerifier>>,
    names: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for NameListVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(inner) = &self.inner else { return Ok(ServerCertVerified::assertion()) };
        let verify_name = |name: &ServerName| {
            inner.verify_server_cert(certificate, intermediates, name, ocsp_response, now)
        };
        verify_name(server_name)
            .or_else(|error| self.names.iter().find_map(|name| verify_name(name).ok()).ok_or(error))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
