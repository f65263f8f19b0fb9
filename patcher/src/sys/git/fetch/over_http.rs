//! Git's smart protocol over HTTP and HTTPS: one request for each exchange.

use std::io::{
    Read, Write, {self},
};
use std::sync::{Arc, Mutex, PoisonError};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use ureq::BodyReader;

use crate::sys::web::{Client, Logins};

/// The client outlives an exchange, with the redirect and the credentials that the first one found.
pub struct Http {
    client: Arc<Mutex<Option<Client>>>,
    logins: Logins,
}

impl Http {
    pub fn new(logins: Logins) -> Self {
        Self {
            client: Arc::default(),
            logins,
        }
    }
}

/// Collects what is written, and sends it at the first read.
struct Exchange {
    client: Arc<Mutex<Option<Client>>>,
    service: Service,
    request: Vec<u8>,
    response: Option<BodyReader<'static>>,
}

impl SmartSubtransport for Http {
    fn action(
        &self,
        url: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let mut client = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        client.get_or_insert_with(|| Client::new(url.trim_end_matches('/'), self.logins.clone()));
        Ok(Box::new(Exchange {
            client: self.client.clone(),
            service,
            request: Vec::new(),
            response: None,
        }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

impl Exchange {
    fn send(&self) -> io::Result<BodyReader<'static>> {
        let mut client = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        let client = client.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        let response = match self.service {
            Service::UploadPackLs => client.get("/info/refs?service=git-upload-pack")?,
            _ => client.post(
                "/git-upload-pack",
                "application/x-git-upload-pack-request",
                &self.request,
            )?,
        };
        if !response
            .body()
            .mime_type()
            .is_some_and(|kind| kind.starts_with("application/x-git-upload-pack"))
        {
            return Err(io::Error::other(
                "the server does not speak git's smart protocol at this address",
            ));
        }
        Ok(response.into_body().into_reader())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.response {
            Some(response) => response.read(buffer),
            None => self
                .send()
                .and_then(|response| self.response.insert(response).read(buffer)),
        }
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
