//! Logging in with a key that libssh2 does not hold.

use std::ffi::{CString, c_char, c_int, c_uchar, c_void};

use super::link::Link;
use crate::remote::{Cause, Failure};

#[derive(Default)]
struct Exchange {
    to_sign: Option<Vec<u8>>,
    /// Set once the signer has answered; None inside if it declined.
    signature: Option<Option<Vec<u8>>>,
}

type SignCallback = unsafe extern "C" fn(
    *mut c_void,
    *mut *mut c_uchar,
    *mut usize,
    *const c_uchar,
    usize,
    *mut *mut c_void,
) -> c_int;

#[allow(unsafe_code)]
unsafe extern "C" {
    fn libssh2_userauth_publickey(
        session: *mut libssh2_sys::LIBSSH2_SESSION,
        user: *const c_char,
        key: *const c_uchar,
        key_length: usize,
        sign: SignCallback,
        context: *mut *mut c_void,
    ) -> c_int;
}

/// The first call notes what to sign and says "would block"; the second hands over the signature.
#[allow(unsafe_code)]
unsafe extern "C" fn sign_callback(
    _session: *mut c_void,
    signature: *mut *mut c_uchar,
    signature_length: *mut usize,
    data: *const c_uchar,
    data_length: usize,
    context: *mut *mut c_void,
) -> c_int {
    // SAFETY: `context` is the `Exchange` that `log_in` lends for this call, the other pointers are
    // libssh2's own for the lengths given, and libssh2 frees the signature with the C allocator.
    unsafe {
        let exchange = &mut *(*context).cast::<Exchange>();
        let Some(answer) = exchange.signature.take() else {
            exchange.to_sign = Some(std::slice::from_raw_parts(data, data_length).to_vec());
            return libssh2_sys::LIBSSH2_ERROR_EAGAIN;
        };
        let Some(bytes) = answer else { return -1 };
        let copy = libc::malloc(bytes.len()).cast::<c_uchar>();
        if copy.is_null() {
            return -1;
        }
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        *signature = copy;
        *signature_length = bytes.len();
        0
    }
}

/// `sign` gives the bare signature of some bytes.
#[allow(unsafe_code)]
pub async fn log_in(
    link: &Link,
    user: &str,
    key: &[u8],
    sign: impl AsyncFn(&[u8]) -> Option<Vec<u8>>,
) -> Result<(), Failure> {
    let user =
        CString::new(user).map_err(|_| Failure::new(Cause::Config, "the user name holds a NUL"))?;
    let mut exchange = Exchange::default();
    loop {
        let call = |session: &ssh2::Session| {
            let mut context = std::ptr::from_mut(&mut exchange).cast::<c_void>();
            // SAFETY: the guard from `raw` locks the session for the call, and every pointer
            // outlives it.
            let code = unsafe {
                libssh2_userauth_publickey(
                    &mut *session.raw(),
                    user.as_ptr(),
                    key.as_ptr(),
                    key.len(),
                    sign_callback,
                    &mut context,
                )
            };
            match (code, exchange.to_sign.take()) {
                (0, _) => Ok(None),
                (_, Some(data)) => Ok(Some(data)),
                _ => Err(ssh2::Error::from_session_error(session, code)),
            }
        };
        let Some(data) = link.drive(call).await? else { return Ok(()) };
        exchange.signature = Some(sign(&data).await);
    }
}
