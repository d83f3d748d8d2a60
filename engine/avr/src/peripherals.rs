//! The ATxmega128D4's clock, ports A and C, and USARTC0, as a ChipWhisperer is wired to them.
//!
//! A setting under which the board would not talk to the scope is refused at the first use that it spoils.

const CCP: u32 = 0x34;
const CLK_CTRL: u32 = 0x40;
const OSC_CTRL: u32 = 0x50;
const OSC_STATUS: u32 = 0x51;
const OSC_XOSCCTRL: u32 = 0x52;
const OSC_PLLCTRL: u32 = 0x55;
const PORTA: u32 = 0x600;
const PORTC: u32 = 0x640;
pub const USART_DATA: u32 = 0x8A0;
pub const USART_STATUS: u32 = 0x8A1;
const USART_CTRLA: u32 = 0x8A3;
const USART_BAUDCTRLB: u32 = 0x8A7;

const UNLOCK_IO: u8 = 0xD8;
const UNLOCK_CYCLES: u64 = 4;
/// A clock source's number in CLK_CTRL is also its bit in OSC_CTRL.
const EXTERNAL_SOURCE: u8 = 3;
const RX_PIN: u8 = 0x04;
const TX_PIN: u8 = 0x08;
const RX_ON: u8 = 0x10;
const TX_ON: u8 = 0x08;
const DOUBLE_SPEED: u8 = 0x04;
const EIGHT_N_ONE: u8 = 0x03;
/// The scope's 7,372,800 Hz over its 230,400 baud.
const CYCLES_PER_BIT: f64 = 32.0;

pub enum Refusal {
    NotModelled,
    Misuse(&'static str),
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal::Misuse(otherwise)) }
}

#[derive(Clone)]
pub struct Peripherals {
    trigger_pin: u32,
    unlocked_until: Option<u64>,
    clock_source: u8,
    oscillators: u8,
    crystal: u8,
    pll: u8,
    /// DIR and OUT of ports A and C.
    ports: [[u8; 2]; 2],
    /// CTRLA, CTRLB, CTRLC, BAUDCTRLA and BAUDCTRLB.
    usart: [u8; 5],
}

/// A port, DIR or OUT, and which of the four registers that write, set, clear and toggle it.
fn port_register(address: u32) -> Result<(usize, usize, u32), Refusal> {
    let port = [PORTA, PORTC].iter().position(|&base| base == address & !7).ok_or(Refusal::NotModelled)?;
    Ok((port, address as usize >> 2 & 1, address & 3))
}

impl Peripherals {
    pub fn new(trigger_pin: u32) -> Self {
        Self {
            trigger_pin,
            unlocked_until: None,
            clock_source: 0,
            oscillators: 1,
            crystal: 0,
            pll: 0,
            ports: [[0; 2]; 2],
            usart: [0, 0, EIGHT_N_ONE, 0, 0],
        }
    }

    pub fn trigger(&self) -> bool {
        let [direction, out] = self.ports[0];
        (direction & out) >> self.trigger_pin & 1 == 1
    }

    pub fn read(&self, address: u32) -> Result<u8, Refusal> {
        Ok(match address {
            CCP => 0,
            CLK_CTRL => self.clock_source,
            // An oscillator is ready as soon as it is on.
            OSC_CTRL | OSC_STATUS => self.oscillators,
            OSC_XOSCCTRL => self.crystal,
            OSC_PLLCTRL => self.pll,
            USART_CTRLA..=USART_BAUDCTRLB => self.usart[(address - USART_CTRLA) as usize],
            _ => port_register(address).map(|(port, register, _)| self.ports[port][register])?,
        })
    }

    pub fn write(&mut self, address: u32, value: u8, now: u64) -> Result<(), Refusal> {
        match address {
            CCP => self.unlocked_until = (value == UNLOCK_IO).then_some(now + UNLOCK_CYCLES),
            CLK_CTRL => {
                let unlocked = self.unlocked_until.take().is_some_and(|until| now <= until);
                require(unlocked, "CLK_CTRL is locked, except for four cycles after 0xD8 is written to CCP")?;
                require(self.oscillators >> (value & 7) & 1 == 1, "that clock source is off")?;
                self.clock_source = value & 7;
            }
            OSC_CTRL => {
                require(value >> self.clock_source & 1 == 1, "this stops the oscillator that is in use")?;
                self.oscillators = value & 0x1F;
            }
            OSC_XOSCCTRL => self.crystal = value,
            OSC_PLLCTRL => self.pll = value,
            // Its flags are cleared by writing ones, and those that are modelled come straight back.
            USART_STATUS => {}
            USART_CTRLA..=USART_BAUDCTRLB => {
                require(address != USART_CTRLA || value == 0, "interrupts are not modelled")?;
                self.usart[(address - USART_CTRLA) as usize] = value;
            }
            _ => {
                let (port, register, operation) = port_register(address)?;
                let bits = &mut self.ports[port][register];
                *bits = [value, *bits | value, *bits & !value, *bits ^ value][operation as usize];
            }
        }
        Ok(())
    }

    /// For a read of the USART's status: whether bytes can arrive.
    pub fn listens(&self) -> Result<bool, Refusal> {
        require(self.usart[1] & (RX_ON | TX_ON) != 0, "the USART is off")?;
        if self.usart[1] & RX_ON == 0 { Ok(false) } else { self.check_receiver().map(|()| true) }
    }

    pub fn check_receiver(&self) -> Result<(), Refusal> {
        require(self.usart[1] & RX_ON != 0, "the USART's receiver is off")?;
        require(self.ports[1][0] & RX_PIN == 0, "the RX pin, PC2, is an output")?;
        self.check_line()
    }

    pub fn check_transmitter(&self) -> Result<(), Refusal> {
        require(self.usart[1] & TX_ON != 0, "the USART's transmitter is off")?;
        require(self.ports[1][0] & TX_PIN != 0, "the TX pin, PC3, is not an output")?;
        self.check_line()
    }

    fn check_line(&self) -> Result<(), Refusal> {
        let external = self.clock_source == EXTERNAL_SOURCE && self.crystal & 0x0F == 0;
        require(external, "the chip does not run from the scope's clock, so the baud rate is wrong")?;
        let [_, control, format, low, high] = self.usart;
        require(format == EIGHT_N_ONE, "the USART is not set to 8N1")?;
        let select = f64::from(u16::from_le_bytes([low, high & 0x0F]));
        let scale = 2f64.powi((high as i8 >> 4).into());
        let divisor = if scale < 1.0 { scale * select + 1.0 } else { scale * (select + 1.0) };
        let cycles_per_bit = divisor * if control & DOUBLE_SPEED == 0 { 16.0 } else { 8.0 };
        require((cycles_per_bit / CYCLES_PER_BIT - 1.0).abs() < 0.02, "the baud rate is not 230400")
    }
}
